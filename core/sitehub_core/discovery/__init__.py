"""What only `add` and `doctor` use: recognising a site, proposing its settings, and comparing it with its pages."""
