"""Type inference: from columns of text to numbers, dates and categories."""
