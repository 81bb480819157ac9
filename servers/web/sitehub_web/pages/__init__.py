"""What a live site and a built folder share: the copies of pages, their links, sitemaps and robots.txt."""
