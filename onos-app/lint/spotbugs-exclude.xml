<?xml version="1.0" encoding="UTF-8"?>
<FindBugsFilter>
  <!-- Generated code. -->
  <Match>
    <Class name="~.*\.Immutable[A-Z].*"/>
  </Match>
  <!-- These flag every constructor that is handed a collaborator, or that checks its arguments. -->
  <Match>
    <Bug pattern="EI_EXPOSE_REP2,CT_CONSTRUCTOR_THROW"/>
  </Match>
</FindBugsFilter>
