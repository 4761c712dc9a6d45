import pytest
from fast_bss_eval.numpy import si_sdr as peer_si_sdr
from numpy.testing import assert_allclose

from gaomix.scoring.metrics import align_estimates, compute_si_sdr, compute_si_sdr_improvement


def test_si_sdr_matches_a_peer(sources):
    sources = sources.astype(float)
    estimates = 3 * sources + sources[::-1]
    assert_allclose(compute_si_sdr(estimates, sources), peer_si_sdr(sources, estimates), atol=1e-6)


def test_alignment_undoes_a_swap_and_a_missing_output_gains_nothing(sources):
    estimates = sources + 0.1 * sources[::-1]
    assert_allclose(align_estimates(estimates[::-1], sources), estimates)
    aligned = align_estimates(estimates[1:], sources)
    assert not aligned[0].any()
    assert compute_si_sdr_improvement(aligned, sources) == pytest.approx(10, abs=0.3)
