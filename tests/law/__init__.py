"""The law: every change is restored or named, nothing saved is lost in silence, and no secret gets out."""
