"""Sample bodies with hidden text, with which the contract suite checks that a site serves only what is public."""

SECRET = "qzxsecret"
"""A word that is in every hidden part of the sample bodies, and in no public part."""
PUBLIC_PARTS = ("开头人人可见", "代码里的注释", "结尾人人可见")
"""The phrases of `HIDDEN_TEXT` that a reader of the published page sees, and that a site must serve."""

HIDDEN_TEXT = f"""开头人人可见。<!-- {SECRET} -->

<!--
## {SECRET}

{SECRET}
-->

<div style="display:none">

{SECRET} [{SECRET}](https://example.com/{SECRET})

</div>

[//]: # ({SECRET})

```html
<!-- 代码里的注释 -->
```

<span hidden>{SECRET}</span>结尾人人可见。
"""
"""A Markdown body with each sort of text that a published page does not show, such as comments and hidden HTML."""

HIDDEN_BY_PLUGINS = f"""
[lockbox password="{SECRET}"]{SECRET}[/lockbox]

<!--fans start-->{SECRET}<!--fans end-->

<!-- wp:acme/lock -->{SECRET}<!-- /wp:acme/lock -->
"""
"""A sample body whose text is hidden by CMS plugins' shortcodes and blocks, for database and search cluster sites."""
