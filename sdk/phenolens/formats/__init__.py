"""File formats that both analysis scripts and the services use."""
