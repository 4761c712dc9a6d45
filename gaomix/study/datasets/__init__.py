"""Speech corpora, their downloads, and simulated mixtures."""
