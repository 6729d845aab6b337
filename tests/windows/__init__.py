"""clrlens.exe under Wine. See docs/windows.md."""
