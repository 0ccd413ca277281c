"""A tree in forms that people can read and take away. None is written by recursion: a tree may be deep."""
