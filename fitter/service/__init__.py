"""The HTTP API and the web page. They hold no tyre logic: each request is a library call."""
