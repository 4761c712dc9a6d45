"""Signal processing on arrays: STFT, resampling, chunking, levels and clustering."""
