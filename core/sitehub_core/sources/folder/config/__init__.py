"""Reading a site generator's own configuration, such as `.vitepress/config.ts`. No script is ever run."""
