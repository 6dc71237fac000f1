"""Audits cadre orchestrator items: what the agent reads is what the owner sees and wrote."""
