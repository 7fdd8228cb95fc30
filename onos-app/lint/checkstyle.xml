<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
  <module name="FileTabCharacter"/>
  <module name="NewlineAtEndOfFile"/>
  <module name="LineLength">
    <property name="max" value="100"/>
  </module>
  <module name="RegexpSingleline">
    <property name="format" value="\s$"/>
    <property name="message" value="The line ends in a space."/>
  </module>

  <module name="TreeWalker">
    <module name="Indentation"/>
    <module name="NeedBraces"/>
    <module name="OneStatementPerLine"/>
    <module name="WhitespaceAfter"/>
    <module name="ModifierOrder"/>

    <module name="AvoidStarImport"/>
    <module name="RedundantImport"/>
    <module name="UnusedImports"/>

    <module name="ConstantName"/>
    <module name="LocalVariableName"/>
    <module name="MemberName"/>
    <module name="MethodName"/>
    <module name="ParameterName"/>
    <module name="TypeName"/>

    <module name="EmptyCatchBlock"/>
    <module name="EmptyStatement"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="StringLiteralEquality"/>
  </module>
</module>
