"""The public name of the HMM decoder's settings: ``gaomix.decoder.Tuning``."""

from gaomix.separators.hmm.decoder import Tuning

__all__ = ["Tuning"]
