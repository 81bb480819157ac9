"""Drafts a newsletter's next issue as a GitHub pull request, which a person then reviews."""
