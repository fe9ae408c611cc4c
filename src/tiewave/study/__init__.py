"""The study file: a TOML file that names the data and the models."""
