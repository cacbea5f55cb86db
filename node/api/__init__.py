"""What `import ringcrawl` gives."""
