"""The pay review as text, a workbook and a report."""
