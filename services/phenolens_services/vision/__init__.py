"""Eyes, catches and colour spaces, on arrays whose last axis is wavelengths or receptors."""
