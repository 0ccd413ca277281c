"""What all routes share: access, request bodies, errors and responses."""
