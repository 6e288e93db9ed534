"""Following lesions from one scan to the next."""
