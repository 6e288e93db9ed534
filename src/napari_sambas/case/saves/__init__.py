"""Cases on disk: the file format, where the files are kept, and saving after every change."""
