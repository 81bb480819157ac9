"""Reading one page: its content, title and dates, with a layout that is learnt from a sample of the site."""
