"""From a source to a dataset: content is committed as it is embedded, and the items in one step at the end."""
