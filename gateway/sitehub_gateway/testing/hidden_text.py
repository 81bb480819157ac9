"""The body that the contract suite feeds every kind of site, and what may be served of it."""

SECRET = "qzxsecret"
"""In every hidden part, and nowhere else."""
PUBLIC_PARTS = ("开头人人可见", "代码里的注释", "结尾人人可见")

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
"""Markdown with each sort of text that no page shows."""

HIDDEN_BY_PLUGINS = f"""
[lockbox password="{SECRET}"]{SECRET}[/lockbox]

<!--fans start-->{SECRET}<!--fans end-->

<!-- wp:acme/lock -->{SECRET}<!-- /wp:acme/lock -->
"""
"""What a body from a database or a search cluster may hide besides."""
