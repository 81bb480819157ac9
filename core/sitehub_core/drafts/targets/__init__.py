"""The places that a draft can go, one in each file. None of them has a call that publishes, changes or deletes."""
