import numpy as np
import scipy.sparse

from gaomix.separators.neural.clustering import Clusters


def build_segments(embeddings, seconds, affinities=None):
    """Return mono segments with these unit-length embeddings."""
    seconds = np.asarray(seconds, np.float32)
    weighted = (seconds[:, None] * embeddings).astype(np.float32)
    matrix = scipy.sparse.csr_array((len(seconds),) * 2 if affinities is None else affinities)
    reliable = seconds * np.sqrt(seconds / (seconds + 1))
    return Clusters(weighted, seconds[:, None], seconds, seconds**2, reliable, matrix)
