"""What the screens of the app show. Their templates are in `templates/app`."""
