"""Resampling, registration, morphology, outlines and overlap: what several packages do with images."""
