"""Turn a keyword into ranked results, summaries and pages. A site and the gateway run the same code.

Terms used throughout this package:

- *tokenised*: text in the form that `text.tokens.tokenise` gives, in which matching a word is a substring test.
- *needle*: a tokenised string to look for. A word has several needles if it has synonyms or other spellings.
- *key*: a word's first needle, which identifies the word.
- *wording*: the keyword, or one of the alternatives to it that a request gives in `also`.
- *subject*: the words of a wording that are not fillers such as "how" and 怎么.
- *whole match*: an item that contains every required word of some wording. Any other result is a *partial match*.
- *part*: a section that is unrelated to the rest of its item and is searched alone, such as a newsletter's entry.
"""
