"""A four-wheeled vehicle driving and braking in a straight line."""
