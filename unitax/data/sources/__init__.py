"""Annotation sources: one module for each way in which labels are stored. A layout's `encoding` chooses one."""
