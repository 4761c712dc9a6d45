"""The constants of counting, linking, naming and labelling. training/calibrate.py fits them."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Similarities are cosines. Affinities are in seconds of speech at a similarity of 1."""

    #: A third source needs this share of the mixture's energy,
    min_third_share: float = 0.077
    #: and three sources may leave this many times the residual energy of two.
    max_residual_ratio: float = 4.609
    #: The speech after which a recording's own scatter counts half as much as it can in whitening.
    whitening_seconds: float = 221.378
    #: The time scale on which an embedding becomes reliable.
    half_seconds: float = 0.857
    #: Between segments that follow each other in a source.
    same_source_affinity: float = 0.077
    #: Against segments that are active at the same time, for each second of that.
    simultaneous_affinity: float = 0.672
    #: The correlation of two waveforms above which they are one speaker, divided by the network.
    divided_correlation: float = 0.38
    #: Clusters are merged above this similarity, which is corrected for their scatter.
    merge_similarity: float = 0.998
    #: Added to that similarity for clusters with very little speech,
    minor_bonus: float = 0.774
    #: half as much for clusters with this much,
    minor_seconds: float = 2.299
    #: and half as much in a recording with this much speech, which has few chances to err.
    half_bonus_seconds: float = 6.135
    #: Added to merge_similarity while there are no more clusters than speaker_count asks for.
    count_margin: float = 0.1
    #: A model names the cluster that it is paired with above this similarity.
    match_similarity: float = 0.4
    #: The probability of speech above which a frame is labelled.
    speech_threshold: float = 0.36
    #: A shorter pause does not end a turn.
    max_pause_seconds: float = 0.777


SETTINGS = Settings()
