"""The tyre property file (.tir), both ways."""
