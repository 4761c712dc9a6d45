"""The thesis' method: a factorial hidden Markov model with gain adaptation."""
