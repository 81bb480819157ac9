"""Drafts of posts, answers and newsletter issues, which an assistant writes and a person publishes.

`posts.py` and `issues.py` turn a tool's arguments into a `Draft`, and `drafter.py` checks the draft's links and hands
it to one of the `targets/`. Every target gets its Markdown from `harmless.py`.
"""
