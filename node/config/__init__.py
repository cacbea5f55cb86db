"""Settings, logins and seeds, as users write them."""
