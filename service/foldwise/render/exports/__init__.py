"""Export and import formats of models. No writer recurses, since a tree may be thousands of levels deep."""
