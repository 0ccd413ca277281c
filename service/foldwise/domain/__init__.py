"""The mathematics: no HTTP, no SQL, no files."""
