"""What serving a browser needs besides the routes: sessions, forms, and errors as pages."""
