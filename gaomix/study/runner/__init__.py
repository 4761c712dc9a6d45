"""Execute the notebooks, and manage their parameters, manifests, claims and working copies."""
