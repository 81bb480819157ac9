"""The code that prints the commands' results and progress."""
