"""Reports as text for each reader. All pure."""
