"""Figure style, spectrograms, diagrams and controls."""
