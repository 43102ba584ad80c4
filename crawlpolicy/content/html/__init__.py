"""Links, forms and elements in HTML."""
