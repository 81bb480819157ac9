"""What a site generator's own configuration says. Its scripts are read, and never run."""
