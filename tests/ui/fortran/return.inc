ret&
&urn
