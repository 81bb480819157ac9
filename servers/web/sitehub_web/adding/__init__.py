"""What only `add` uses: recognising a published site, and finding its root or its built folder."""
