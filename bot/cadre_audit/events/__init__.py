"""Webhook payloads, turned into hints. Pure."""
