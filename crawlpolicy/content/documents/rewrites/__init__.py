"""Changes to a page's tree that keep its meaning when it is written as Markdown."""
