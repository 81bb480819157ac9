"""Recognise the application that a database belongs to, or else propose a `query` that selects its public rows.

Start at `recognition.py`. These words are used throughout:

- An *item* is a row that the site serves: a post, a question or a picture.
- A *container* is a row that holds items: a category, a board, an album or a tag.
- A *flag* is a column that may decide whether a row is public, such as `is_draft` or `status`.
- A *condition* is a piece of SQL for a WHERE clause.
- The *owner* is the person who runs `add`, and who is asked about whatever the schema leaves unclear.
"""
