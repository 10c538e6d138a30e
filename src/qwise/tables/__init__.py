"""Tables in and out. Nothing here knows of models, agents or results."""
